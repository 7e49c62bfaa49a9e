"""From samples as users send them to the slots and values that the learner takes."""
