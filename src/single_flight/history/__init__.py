"""What has happened: every call and flight, and each task's last flight."""
