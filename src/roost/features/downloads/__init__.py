"""Serves download links."""
