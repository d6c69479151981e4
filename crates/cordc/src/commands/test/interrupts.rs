//! Stops a test run on Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cord_model::Diagnostic;
use signal_hook::consts::TERM_SIGNALS;

/// Returns a flag that termination signals set. Adapters run in their own process groups and do not
/// receive the signal, so the run must stop them.
pub(super) fn catch_interrupts() -> Result<Arc<AtomicBool>, Diagnostic> {
    let interrupted = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    let hang_up = [signal_hook::consts::SIGHUP];
    #[cfg(not(unix))]
    let hang_up = [];
    for &signal in TERM_SIGNALS.iter().chain(&hang_up) {
        signal_hook::flag::register(signal, interrupted.clone())
            .map_err(|cause| Diagnostic::new(format!("cannot catch Ctrl-C: {cause}")))?;
    }
    Ok(interrupted)
}
