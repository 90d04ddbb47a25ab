"""Quality and speed on any folder of clean audio. The figures in the docs come from here."""
