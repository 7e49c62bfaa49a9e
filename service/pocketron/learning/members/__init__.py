"""The learners that are mixed. Each owns its arrays, compiles alone, and knows no other."""
