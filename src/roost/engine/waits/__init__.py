"""What a call can wait for: an approval, a form or an app."""
