"""Times libphi beside PyTorch and FlashInfer. tools/compare runs it."""
