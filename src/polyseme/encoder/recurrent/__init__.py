"""Encoding with the recurrent models, ELMo and Flair."""
