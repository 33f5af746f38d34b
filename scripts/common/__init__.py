"""What the scripts share: running ulplab, and driving a browser."""
