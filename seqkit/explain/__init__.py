"""Feature importance by occlusion."""
