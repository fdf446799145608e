// What the broker calls in a page. Arguments and results are plain data.

/* global keptInWindow, searchScope, breakpoints, searchCaptured, Workbench */
/* exported entry */

function entry() {
  return {
    /** How far the way in has been made. Any page may be asked, so this changes nothing in others. */
    progress() {
      if (!document.querySelector(".monaco-workbench")) return "noWorkbench";
      return keptInWindow().container ? "found" : "notFound";
    },
    searchScope,
    breakpoints,
    searchCaptured,
    workbench: () => new Workbench(),
  };
}
