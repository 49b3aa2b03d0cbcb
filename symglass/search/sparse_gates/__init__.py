"""The equations of a wide glass family: gated linear sums with few terms, distilled from a flexible model."""
