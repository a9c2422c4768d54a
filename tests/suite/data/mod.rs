//! The data model: results never depend on clauses, host code never sees stale data, and no more moves than must.

mod array;
mod callees;
mod clauses;
mod conditions;
mod device_only;
mod exits;
mod generated;
mod globals;
mod host_reads;
mod host_writes;
mod implicit;
mod loops;
mod observe;
mod presence;
mod solvers;
mod swaps;
mod variables;
