"""Read-outs: from matches to candidates."""
