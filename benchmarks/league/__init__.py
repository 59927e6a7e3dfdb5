"""seqkit's defaults beside the best known peers, with a subpackage for each task."""
