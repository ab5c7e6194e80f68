"""The back end for Hugging Face models in this process. Every module but `revision` imports torch."""
