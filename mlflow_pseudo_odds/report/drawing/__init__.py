"""How a chart is drawn. It is described once, as a `Panel`, which knows nothing of models.

`figure` puts a panel on matplotlib Axes, for users. The report needs about 80 charts, which Axes
would take seconds to draw, so `layout` places those itself and `svg` and `png` only paint them.
"""
