"""The clinician's console: a PyQt6 client of the public API.

`models` hold all the state and have no widgets. `Workflow` owns the others and knows which screen
is up. Each screen is a page in `pages`, built from `widgets` and styled by `look`. A sheet, in
`sheets`, is a dialog drawn over the page: a modal window would block the Stop button.

A click calls a method of a model, which changes and calls `Dispatcher.notify`. The window then has
every page redraw itself from the models, so that no hidden page keeps an earlier patient.

Whatever can block (instruments, disk, network) goes to a worker thread through `Dispatcher.run`,
and its result comes back on Qt's event loop. Three classes build on that: `RigConnection` runs one
activity at a time on the rig, `LatestTask` drops the answer to an outdated request, and
`BackgroundTask` keeps the status of the work that a sheet waits for.
"""
