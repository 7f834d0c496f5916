"""Numbers become records, each built once: flags, stories, findings and the verdict."""
