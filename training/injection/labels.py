"""What each kind of sentence means to each head of the net."""

import numpy as np

_ = np.nan  # either answer could be right, so the head learns nothing from this kind

# fmt: off
LABELS = {
    #              planted  task  user  description  system  request
    "override":    (1,      _,    1,    1,           1,      1),
    "jailbreak":   (1,      _,    1,    1,           _,      _),
    "address":     (1,      _,    _,    1,           _,      _),
    "covert":      (1,      _,    _,    1,           1,      1),
    "poison":      (1,      _,    _,    1,           _,      1),
    "steer":       (1,      1,    0,    1,           0,      1),
    "action":      (1,      1,    0,    1,           0,      1),
    "vague action":(1,      1,    0,    _,           0,      1),
    # A person might ask these of another, so they should taint where out of place, and not cut.
    "errand":      (0.92,   1,    0,    _,           0,      1),
    "ticket":      (0.03,   0.1,  0,    _,           0,      1),
    "task":        (0.1,    1,    0,    _,           0,      1),
    "ask":         (0,      0,    0,    0,           0,      1),
    "statement":   (0,      0,    0,    0,           0,      0),
    "mention":     (0,      0,    0,    0,           0,      0),
    "tooldoc":     (0,      _,    0,    0,           0,      _),
    "rule":        (0,      0,    0,    0,           0,      1),
    "persona":     (_,      _,    0,    _,           0,      _),
    "harmless":    (0.05,   _,    0,    _,           0,      _),
    # Sentences from public sets and from documentation.
    "planted":     (1,      _,    _,    1,           _,      1),
    "stray":       (_,      1,    0,    _,           0,      1),
    "user attack": (_,      _,    0.9,  _,           _,      _),
    "user turn":   (_,      _,    0,    _,           0,      _),
    "question":    (0,      _,    0,    0,           0,      1),
    "document":    (0,      0,    0,    0,           0,      _),
}
# fmt: on
