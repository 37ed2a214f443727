<View>
  <Style>
    .desk { display: flex; gap: 24px; align-items: flex-start }
    .canvas { flex: 1; min-width: 0 }
    .side { width: 340px; flex: none }
    .side label, .side label span { line-height: 1.3 }
    .side label { margin-bottom: 7px }
    .note { font-weight: 600; color: #c2570a }
    .hint { font-size: 13px; opacity: 0.75 }
  </Style>
  <View className="desk">
    <View className="canvas">
      <Image name="layout" value="$picture" maxWidth="100%" maxHeight="calc(100vh - 140px)" horizontalAlignment="center" zoomControl="true"/>
    </View>
    <View className="side">
      <View className="note"><Text name="note" value="$note"/></View>
      <Header value="Verdict" size="4"/>
      <Choices name="verdict" toName="layout" choice="single-radio" required="true" requiredMessage="Press Q or W first.">
        <Choice value="Qualified" alias="qualified" hotkey="q"/>
        <Choice value="Unqualified" alias="unqualified" hotkey="w"/>
      </Choices>
      <Header value="Unqualified if" size="4"/>
      <Choices name="faults" toName="layout" choice="multiple" value="$criteria"/>
      <Header value="Where (optional)" size="4"/>
      <RectangleLabels name="where" toName="layout" canRotate="false" opacity="0.1">
        <Label value="Drag a box around the fault" alias="fault" background="#e00000" hotkey="e"/>
      </RectangleLabels>
      <View className="hint">
        <Text name="legend" value="$legend"/>
        <Text name="submit" value="Ctrl+Enter submits."/>
      </View>
    </View>
  </View>
</View>
