//! Programs that were written for a vendor's driver.
