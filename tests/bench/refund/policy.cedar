// The example policy customer-refund 1.0.0. Its last rule, needs-manager, is Cedar's default.
@id("customer_refund/fraud")
forbid (principal, action == Action::"refund", resource)
unless { context.fraudCheckPassed };

@id("customer_refund/not-eligible")
forbid (principal, action == Action::"refund", resource)
unless { context.refundEligible };

@id("customer_refund/not-positive")
forbid (principal, action == Action::"refund", resource)
unless { 0 < context.refundAmount };

@id("customer_refund/above-maximum")
forbid (principal, action == Action::"refund", resource)
when { 100000 < context.refundAmount };

@id("customer_refund/signed-refund")
permit (principal, action == Action::"refund", resource)
when { context.managerApproved && context.refundEligible };
