"""What the alarms share with the reports that read them."""

LEAD_ERRORS = 3.5  # a page is looked at again and again, so the usual two would mislead

# The columns of a record of trials. `USUAL` is the share that went right before the present doubt,
# which began at the sample `SINCE`.
TRIES, HITS, EVIDENCE, USUAL, SINCE, TRIAL_COLUMNS = range(6)
BY_MEMORY, BY_SERVED = range(2)  # whose scores put a pair in order
BY_TRIALS, BY_SHARES = range(2)  # what found a change
SURE = 16.0  # evidence, as the log of a likelihood ratio, that chance does not reach

ABSENT = 255  # in place of a value's kind
UNCHANGED, VANISHED, OTHER_KIND, OTHER_UNIT = range(4)
