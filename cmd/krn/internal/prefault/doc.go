// Package prefault, once imported, has an idle core fault in the heap that the process is about to use.
// A third of a short compilation would otherwise go in page faults.
//
// It is a package of its own, with next to no imports, so that it is initialised before most others and their
// tables gain too. Huge pages would be simpler, but on a virtual machine one can cost as much as the faults it saves.
package prefault
