"""How well image measures tell findings apart, judged on patients that no fit has seen."""
