"""Each chart is described once, as a `Panel`, and drawn by matplotlib or as SVG."""
