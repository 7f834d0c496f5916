"""What is computed, as plain records that are also the stored format."""
