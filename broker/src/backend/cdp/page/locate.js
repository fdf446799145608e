// Finds the workbench's service container, which VS Code keeps out of every global.
//
// This folder holds all that chatpipe knows of a window's internals. `window.rs` joins its files
// into one function that runs inside the window, so they share their top-level names.

/* exported keptInWindow, nextTask, searchScope, searchFrom */

/** The longest that a search holds the window's thread. */
const SLICE_MS = 4;
/** A search that has seen this many objects is looking in the wrong place. */
const MOST_OBJECTS = 200_000;

/** What outlives a connection, so that the next one need not search. A reload clears it. */
function keptInWindow() {
  return (globalThis[Symbol.for("chatpipe")] ??= { handOvers: new Map() });
}

/** Lets the window run. Unlike a timer, this is not slowed down while the window is hidden. */
function nextTask() {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/**
 * Searches one scope of one of VS Code's functions, as the debugger presents it. The scope of the
 * workbench's bundle holds every class, and a few of the services.
 */
async function searchScope({ object: variables }) {
  const roots = [];
  await visitInSlices(Object.keys(variables), (name) => {
    const value = variables[name];
    if (isInstance(value)) {
      roots.push(value);
    } else if (typeof value === "function" && value.prototype?.resetSessionEnablementState) {
      keptInWindow().ToolSelection = value;
    }
  });
  return searchFrom(roots);
}

/** Searches breadth first from `roots` for a container, and keeps the outermost one. */
function searchFrom(roots) {
  const seen = new Set(roots);
  const found = (object) => {
    if (!isContainer(object)) return false;
    let container = object;
    while (container._parent) container = container._parent;
    keptInWindow().container = container;
    return true;
  };
  const expand = (object) =>
    seen.size < MOST_OBJECTS &&
    Object.keys(object).some((key) => {
      const value = ownValue(object, key);
      if (!isInstance(value) || seen.has(value)) return false;
      seen.add(value);
      return found(value);
    });
  return roots.some(found) || visitInSlices(seen, expand);
}

/** Visits each of `items` until `visit` returns true, and gives the thread back between slices. */
async function visitInSlices(items, visit) {
  let deadline = performance.now() + SLICE_MS;
  let count = 0;
  for (const item of items) {
    if (visit(item)) return true;
    // Reading the clock costs more than most visits.
    if (++count % 64 === 0 && performance.now() > deadline) {
      await nextTask();
      deadline = performance.now() + SLICE_MS;
    }
  }
  return false;
}

function isContainer(object) {
  const services = ownValue(object, "_services");
  return isInstance(services) && ownValue(services, "_entries") instanceof Map && "invokeFunction" in object;
}

/** Services are instances of classes. Tables of data are many and large, and lead to none. */
function isInstance(value) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype !== null && prototype !== Object.prototype && !ArrayBuffer.isView(value) && !(value instanceof EventTarget);
}

/** Reads a field without running a getter, and so without starting a service that is still lazy. */
function ownValue(object, key) {
  return Object.getOwnPropertyDescriptor(object, key)?.value;
}
