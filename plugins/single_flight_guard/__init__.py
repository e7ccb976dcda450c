"""A hook for agents' shells that sends the project's shared commands through single-flight."""
