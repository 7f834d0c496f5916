"""What each chart shows: records become panels. `kinds` is the table of a feature's charts."""
