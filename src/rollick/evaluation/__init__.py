"""Playing without learning: scoring, ranking, watching, levels, distillation and export."""
