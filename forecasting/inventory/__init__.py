"""From forecasts to orders, and from orders to costs."""
