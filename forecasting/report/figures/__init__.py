"""The report's plots, as plotly.js specifications. No text from a user's file goes into them."""
