"""`seqkit train`, step by step."""
