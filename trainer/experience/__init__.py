"""Array storage for what agents saw, did and earned."""
