"""What a decorated function depends on besides its arguments, and what it hands back."""
