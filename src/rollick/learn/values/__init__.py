"""The on-policy learner's critics: one that judges each agent alone, and MA-POCA's."""
