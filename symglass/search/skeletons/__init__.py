"""A search for nonlinear laws in numeric columns, over formula skeletons with a constant wherever one can matter."""
