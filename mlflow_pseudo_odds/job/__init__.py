"""One call of `explain`, from the raw arguments to the result."""
