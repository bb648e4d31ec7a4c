"""The public classes. They check arguments, take a snapshot and call the layers below."""
