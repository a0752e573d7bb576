site_name: Rollick
theme: readthedocs
strict: true
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
nav:
  - index.md
  - first-game.md
  - windows.md
  - moving.md
  - training.md
  - teams.md
  - curricula.md
  - imitation.md
  - evaluation.md
  - sharing.md
  - games.md
  - python-games.md
  - libraries.md
  - clusters.md
  - api.md
  - plugins.md
  - configuration.md
  - reliability.md
  - performance.md
  - troubleshooting.md
  - architecture.md
