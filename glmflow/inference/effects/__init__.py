"""The numbers behind the report's effect plots and sentences."""
