from seqkit.data.time.parse import is_dated as is_dated
