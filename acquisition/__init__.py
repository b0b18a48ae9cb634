"""Planning, running, checking and storing scans."""
