"""What a policy asks to be tried, or why it cannot be checked."""
