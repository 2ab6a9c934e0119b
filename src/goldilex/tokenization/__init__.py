"""BPE merges, vocabularies, and ragged arrays of token ids."""
