"""Users' files as records: corpora, targets, labels, dictionaries and gold. None knows of a store.

`sources` finds the files and their formats, a format in `corpora` yields a file's records, and
`selection` takes the usages from those. Formats read through `decoding`, `tables` or `xml_events`.
"""
