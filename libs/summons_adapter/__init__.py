"""What all chat adapters share: receive, post, pace and split."""
