"""Every statistic, from an engine's scores. They come back as frozen numbers, with no words."""
