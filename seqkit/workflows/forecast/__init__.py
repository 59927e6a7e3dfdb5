"""`seqkit forecast`: the pretrained network on a file, with no recipe, no training and no TensorFlow."""
