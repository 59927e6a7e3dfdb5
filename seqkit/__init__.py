"""Train, judge and use recurrent networks from a few lines of YAML."""
