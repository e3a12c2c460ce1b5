# The example policy customer-refund 1.0.0, answering with the id of the first rule that matches.
package customer_refund

matched := "fraud" if {
	not input.signals.fraudCheckPassed
} else := "not-eligible" if {
	not input.signals.refundEligible
} else := "not-positive" if {
	input.signals.refundAmount <= 0
} else := "above-maximum" if {
	input.signals.refundAmount > 100000
} else := "signed-refund" if {
	input.signals.managerApproved
	input.signals.refundEligible
} else := "needs-manager"
