"""A worktree, its config and its state folders."""
